// Keep, reject and undo, for the enlarged photo; and the review queue, in which each of them moves on.

import { checkResults } from "./answers.js";
import { byId, counted, enable, number, onClick } from "./dom.js";
import { warn } from "./messages.js";
import { ask } from "./requests.js";
import { state, update, watch } from "./state.js";
import { onKey, shownPhoto } from "./viewer.js";

const READ_ONLY = "This page is read-only. To correct photos, open the address with the token that “salientshape serve” printed.";

// No decision is taken on a photo that cannot be seen yet.
export function canCorrect() {
  const photo = shownPhoto();
  return Boolean(state.results?.writable && photo && photo.outcome !== "failed" && state.pictureShown && !state.saving);
}

// Store one correction of the photo at `url`, and say whether that worked. The queue then moves on;
// or, after an undo, back to that photo.
export async function correct(url, action, content = { json: {} }) {
  update({ saving: true });
  try {
    update({ results: await ask(`api/${url}/${action}`, content), revision: state.revision + 1 });
    if (state.reviewing) {
      update({ decided: action === "undo" ? state.decided.slice(0, -1) : [...state.decided, url] });
      await moveOn(action === "undo" ? url : null);
    }
    return true;
  } catch ({ message, status }) {
    warn(`The correction ${status < 500 ? "was not" : "may not have been"} saved. ${message}`);
    checkResults();
    return false;
  } finally {
    update({ saving: false });
  }
}

// Show `photo`, or else the first in the queue.
async function moveOn(photo = null) {
  try {
    const { keyword, skipped } = state;
    const queue = await ask("api/queue", { parameters: { keyword }, json: skipped });
    if (state.reviewing) update({ queue, photo: photo ?? queue.photo });
  } catch (error) {
    if (state.reviewing) update({ queue: { error: error.message }, photo: null });
  }
}

async function skip() {
  update({ skipped: [...state.skipped, state.photo], saving: true });
  await moveOn();
  update({ saving: false });
}

function progress() {
  const { queue, decided, skipped } = state;
  if (!queue || queue.error) return queue?.error ?? "";
  const done = `You have made ${counted(decided.length, "correction")} so far.`;
  if (!state.photo) return `Nothing is left to review${skipped.length ? `, apart from ${counted(skipped.length, "skipped photo")}` : ""}. ${done}`;
  return queue.doubtful
    ? `${done} The relevance of ${counted(queue.doubtful, "photo")} is in doubt.`
    : `${done} No relevance is in doubt, so the weakest of ${number(queue.left)} masks come next.`;
}

function showControls() {
  const { reviewing, results, strokes } = state;
  const photo = shownPhoto();
  const undoable = reviewing ? state.decided.length && !state.saving : canCorrect() && photo.verdict;
  byId("review").hidden = byId("decisions").hidden = !results?.writable;
  byId("read-only").textContent = results && !results.writable ? READ_ONLY : "";
  byId("viewer").classList.toggle("reviewing", reviewing);
  byId("viewer").classList.toggle("editing", strokes !== null);
  byId("question").textContent = state.detail.value ? `Does this show “${state.detail.value.keyword}”?` : "Review";
  byId("progress").textContent = progress();
  for (const verdict of ["keep", "reject"]) {
    enable(verdict, canCorrect() && (reviewing || photo.verdict !== verdict));
    byId(verdict).setAttribute("aria-pressed", photo?.verdict === verdict);
  }
  enable("fix", canCorrect());
  enable("skip", reviewing && state.photo && !state.saving);
  enable("take-back", Boolean(undoable));
}

export function startReview() {
  onClick("review", () => update({ reviewing: true, queue: null, skipped: [], decided: [] }));
  onClick("keep", () => correct(state.photo, "keep"));
  onClick("reject", () => correct(state.photo, "reject"));
  onClick("skip", skip);
  onClick("take-back", () => correct(state.reviewing ? state.decided.at(-1) : state.photo, "undo"));
  onKey(({ key, repeat, ctrlKey, metaKey }) => {
    const keys = ctrlKey || metaKey ? { z: "take-back" } : { k: "keep", r: "reject", f: "fix", s: "skip", u: "take-back" };
    const id = !state.strokes && !repeat && keys[key.toLowerCase()];
    return id && (() => byId(id).click());
  });

  watch(["reviewing"], () => state.reviewing && moveOn());
  watch(["heartbeats"], () => state.reviewing && state.queue?.error && moveOn());
  watch(["results", "reviewing", "photo", "detail", "queue", "decided", "saving", "pictureShown", "strokes"], showControls);
}
