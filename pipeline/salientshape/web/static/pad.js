// The sketch pad. Its marks are strokes, each a list of points, and perhaps a loaded silhouette.

const INK = "#24293a";
const LINE_WIDTH = 5;
const STEP = 24;
const SMALL_STEP = 6;
const SILHOUETTE_SHARE = 0.8; // Of the pad's side, which leaves room to add to it.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Pad {
  #marks = [];
  #history = [];
  #stroke = null;
  #pointer = null;

  // `changed` is called after each finished stroke, undo, load or clearing.
  constructor(canvas, pen, changed) {
    Object.assign(this, { canvas, pen, changed, side: canvas.width });
    this.context = canvas.getContext("2d", { willReadFrequently: true });
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", (event) => this.#release(event));
    canvas.addEventListener("keydown", (event) => this.#key(event));
    canvas.addEventListener("blur", () => this.#lift());
    this.#moveTo([this.side / 2, this.side / 2]);
    this.#paint();
  }

  get empty() {
    return !this.#marks.length;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  // The finished marks as a PNG. `toBlob` would wait for an idle moment, and delay the matches.
  png() {
    this.#paint(this.#marks);
    const text = atob(this.canvas.toDataURL().split(",")[1]);
    if (this.#stroke) this.#paint();
    return new Blob([Uint8Array.from(text, (each) => each.charCodeAt(0))], { type: "image/png" });
  }

  clear() {
    this.#commit([]);
  }

  undo() {
    this.#lift();
    if (!this.canUndo) return;
    this.#marks = this.#history.pop();
    this.#paint();
    this.changed();
  }

  async load(url) {
    const image = Object.assign(new Image(), { src: url });
    await image.decode();
    this.#commit([image]);
  }

  #commit(marks) {
    this.#history.push(this.#marks);
    this.#marks = marks;
    this.#stroke = this.#pointer = null;
    this.#paint();
    this.changed();
  }

  #lower() {
    this.#stroke = [this.at];
    this.#paint();
  }

  #lift() {
    if (this.#stroke) this.#commit([...this.#marks, this.#stroke]);
  }

  #moveTo(point) {
    // A line along the very edge would be read as a cropped drawing.
    this.at = point.map((value) => Math.min(Math.max(value, LINE_WIDTH), this.side - LINE_WIDTH));
    this.#stroke?.push(this.at);
    [this.pen.style.left, this.pen.style.top] = this.at.map((value) => `${(100 * value) / this.side}%`);
  }

  #point({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (clientY - box.top) / box.height].map((share) => share * this.side);
  }

  #press(event) {
    if (event.button !== 0 || this.#stroke) return; // A second finger draws nothing.
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointer = event.pointerId;
    this.#moveTo(this.#point(event));
    this.#lower();
  }

  #drag(event) {
    if (event.pointerId !== this.#pointer) return;
    for (const each of [...(event.getCoalescedEvents?.() ?? []), event]) this.#moveTo(this.#point(each));
    this.#paint();
  }

  #release(event) {
    if (event.pointerId === this.#pointer) this.#lift();
  }

  #key(event) {
    if (event.key in ARROWS && !event.altKey && !event.metaKey) {
      const step = event.shiftKey ? SMALL_STEP : STEP;
      this.#moveTo(this.at.map((value, axis) => value + step * ARROWS[event.key][axis]));
      this.#paint();
    } else if (event.key === " " || event.key === "Enter") {
      if (!event.repeat) this.#stroke ? this.#lift() : this.#lower();
    } else if (event.key === "Backspace" || (event.key === "z" && (event.ctrlKey || event.metaKey))) {
      this.undo();
    } else {
      return;
    }
    event.preventDefault();
  }

  #paint(marks = this.#stroke ? [...this.#marks, this.#stroke] : this.#marks) {
    const { context, side } = this;
    Object.assign(context, { fillStyle: "#fff", strokeStyle: INK, lineWidth: LINE_WIDTH });
    context.lineCap = context.lineJoin = "round";
    context.fillRect(0, 0, side, side);
    for (const mark of marks) {
      if (Array.isArray(mark)) {
        context.beginPath();
        context.moveTo(mark[0][0] - 0.01, mark[0][1]); // So that a tap leaves a dot.
        for (const point of mark) context.lineTo(...point);
        context.stroke();
      } else {
        const scale = (SILHOUETTE_SHARE * side) / Math.max(mark.width, mark.height);
        const [width, height] = [mark.width * scale, mark.height * scale];
        context.drawImage(mark, (side - width) / 2, (side - height) / 2, width, height);
      }
    }
    this.canvas.classList.toggle("marked", marks.length > 0);
    this.pen.classList.toggle("down", this.#stroke !== null);
  }
}
