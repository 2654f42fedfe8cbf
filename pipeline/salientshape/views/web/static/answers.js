// Which answers the page needs from the server, and when it asks again.

import { bytesOf } from "./dom.js";
import { isStraight, marksAsPng } from "./marks.js";
import { retryPictures } from "./pictures.js";
import { ask, follow } from "./requests.js";
import { PAGE, state, update, watch } from "./state.js";

const POLL_SECONDS = 3;

const selection = ({ keyword, filter, name }) => ({ keyword, filter, name });

async function ranked(hint = null) {
  const parameters = { ...selection(state), start: (state.page - 1) * PAGE, count: PAGE };
  const answer = await ask("api/photos", { parameters: { ...parameters, may_draw: !state.photo && !state.reviewing } });
  return { ...answer, hint, selection: JSON.stringify(parameters) };
}

async function list() {
  const { marks, keyword, top } = state;
  if (!marks.length) return ranked();
  if (isStraight(marks)) return ranked("There is no shape yet. Go on to draw the object's outline.");
  // A silhouette with no stroke on it was understood before, and must not be read a second time.
  const filled = marks.length === 1 && !Array.isArray(marks[0]);
  const body = filled ? bytesOf(marks[0]) : await marksAsPng(marks);
  const answer = await ask("api/search", { parameters: { keyword, top, filled }, body });
  return answer.hint ? ranked(answer.hint) : { ...answer, marks, top, selection: keyword };
}

async function detail() {
  return state.photo && ask(`api/${state.photo}`, { parameters: selection(state) });
}

// Notice what a run, or another person, has changed.
export async function checkResults() {
  try {
    const results = await ask("api/results");
    if (JSON.stringify(results) !== JSON.stringify(state.results)) {
      update({ results, revision: state.revision + (state.results ? 1 : 0) });
    }
    update({ trouble: null });
  } catch (error) {
    update({ trouble: error.message });
  }
}

async function poll() {
  if (!document.hidden) {
    await checkResults();
    if (!state.trouble) update({ heartbeats: state.heartbeats + 1 });
  }
  setTimeout(poll, 1000 * POLL_SECONDS);
}

export function startAnswers() {
  watch(["token"], checkResults);
  follow("list", ["keyword", "filter", "name", "page", "marks", "top", "revision"], list);
  follow("detail", ["photo", "revision"], detail);
  watch(["heartbeats"], retryPictures);
  setTimeout(poll, 1000 * POLL_SECONDS);
}
