// Shows the frames that Python sends, and reports the pointer and the picture's size.

const SILENCE = 1500; // milliseconds after which we ask whether Python is there
const PAUSE = 100; // for which a new picture waits for another move, before it asks for the rest of its words

function render({ model, el }) {
  el.classList.add("posenc-screen");
  el.innerHTML = `
    <div class="posenc-silent" role="alert">Python is not answering, so this picture cannot move.
      If a cell is running, wait for it. Otherwise, run the cells again.</div>
    <div class="posenc-picture"><svg role="img"></svg><div class="posenc-zones"></div>
      <div class="posenc-tip" hidden><span></span></div></div>
    <div class="posenc-readout" role="status"></div><div class="posenc-note" role="status"></div>`;
  const [picture, zones, tip, readout, note] = ["picture", "zones", "tip", "readout", "note"].map(
    (name) => el.querySelector(`.posenc-${name}`),
  );
  const svg = picture.firstChild;
  let size, asking, over, timer, pause, explorer;
  const waiting = [];
  const share = (pixels, axis) => `${(100 * pixels) / size[axis % 2]}%`;

  function show(frame) {
    // Setting it, even to what it was, would lay out and paint every part again.
    if (`${size}` !== `${frame.size}`) svg.setAttribute("viewBox", `0 0 ${frame.size.join(" ")}`);
    size = frame.size;
    svg.setAttribute("aria-label", frame.description);
    frame.parts.forEach((part, n) => {
      const group = svg.children[n] ?? svg.appendChild(document.createElementNS(svg.namespaceURI, "g"));
      if (part !== null) group.innerHTML = part;
    });
    while (svg.children.length > frame.parts.length) svg.lastChild.remove();
    frame.zones.forEach((zone, n) => {
      const [left, top, width, height] = zone.map(share);
      const div = zones.children[n] ?? zones.appendChild(document.createElement("div"));
      Object.assign(div.style, { left, top, width, height });
    });
    while (zones.children.length > frame.zones.length) zones.lastChild.remove();
    readout.textContent = frame.readout;
    note.textContent = frame.note;
    tip.hidden = true;
  }

  function showTip(found) {
    tip.hidden = !(found && over);
    if (!found) return;
    Object.assign(tip.style, { left: share(found[0], 0), top: share(found[1], 1) });
    tip.classList.toggle("posenc-leftward", found[0] > size[0] / 2);
    tip.firstChild.textContent = found[2];
  }

  // One message at a time; of the moves that pile up meanwhile, only the last matters.
  function say(message) {
    if (message && waiting.at(-1)?.kind === message.kind && message.kind !== "press") waiting.pop();
    if (message) waiting.push(message);
    if (asking || !waiting.length) return;
    asking = true;
    model.send(waiting.shift());
  }

  function expectAnswer() {
    timer ??= setTimeout(() => {
      timer = setTimeout(() => el.classList.add("posenc-dead"), SILENCE);
      model.send({ kind: "anyone" });
    }, SILENCE);
  }

  function hear(message) {
    timer = clearTimeout(timer);
    el.classList.remove("posenc-dead");
    if (message.frame) show(message.frame);
    if (message.frame) clearTimeout(pause);
    if (message.unfinished) pause = setTimeout(say, message.frame.parts.some(Boolean) ? PAUSE : 0, { kind: "more" });
    if (message.heard) {
      showTip(message.tip);
      asking = false;
      say();
    }
  }

  function report(kind, event) {
    const box = svg.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    over = true;
    say({ kind, x: (x * size[0]) / box.width, y: (y * size[1]) / box.height });
  }

  picture.onpointerdown = (event) => {
    const grabs = event.button === 0 && event.target.parentNode === zones;
    if (grabs) picture.setPointerCapture(event.pointerId);
    report(grabs ? "press" : "point", event);
  };
  picture.onpointermove = (event) =>
    report(picture.hasPointerCapture(event.pointerId) ? "drag" : "point", event);
  picture.onpointerleave = (event) => {
    if (event.pointerType === "mouse") (over = false), (tip.hidden = true);
  };

  function joinExplorer() {
    if (explorer || !(explorer = el.closest(".posenc-explorer"))) return;
    for (const type of ["pointerdown", "keydown"]) explorer.addEventListener(type, expectAnswer, true);
    mendControls(explorer);
  }

  function resized() {
    joinExplorer();
    const pixels = svg.getBoundingClientRect().width * devicePixelRatio;
    if (pixels && pixels !== resized.last) say({ kind: "size", pixels: (resized.last = pixels) });
  }

  show(model.get("first_frame"));
  model.on("msg:custom", hear);
  const observer = new ResizeObserver(resized);
  observer.observe(picture);
  addEventListener("resize", resized);
  return () => (observer.disconnect(), removeEventListener("resize", resized));
}

// What ipywidgets' own controls lack in the browser. None of it knows what a value means.
function mendControls(explorer) {
  const early = (type, listener) => explorer.addEventListener(type, listener, true);
  const mended = new WeakSet();
  let draft = null; // the number box that holds text which Python has not been told of

  function sendDraft() {
    draft?.dispatchEvent(new Event("change", { bubbles: true }));
  }

  // An answer to an earlier action must not overwrite what is being typed, nor unselect it.
  function guard(box) {
    const { get, set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
    Object.defineProperty(box, "value", {
      get,
      set(text) {
        if (box === draft) return;
        const selected = box.matches(":focus") && box.selectionEnd > box.selectionStart;
        set.call(box, text);
        if (selected) box.select();
      },
    });
    box.addEventListener("input", () => (draft = box));
    box.addEventListener("change", () => (draft = null));
    box.addEventListener("blur", sendDraft);
    box.addEventListener("keydown", (event) => event.key === "Enter" && sendDraft());
    mended.add(box);
  }

  function mendNewParts() {
    for (const row of explorer.querySelectorAll(".posenc-control")) {
      for (const part of row.querySelectorAll(".noUi-handle, .posenc-number input")) {
        part.ariaLabel = row.querySelector("label")?.textContent;
        if (part.matches("input") && !mended.has(part)) guard(part);
      }
    }
    const play = explorer.querySelector(".widget-play button");
    if (play) play.ariaLabel = play.title = "Play or pause";
  }

  // Python stops Play when it hears of an action, but it does not hear of a click into a box.
  function stopPlaying(event) {
    if (!event.target.closest(".widget-play")) explorer.querySelector(".widget-play .fa-pause")?.click();
  }

  early("pointerdown", stopPlaying);
  early("keydown", stopPlaying);
  // A slider's handle does not take the focus from a box.
  early("pointerdown", (event) => event.target !== draft && sendDraft());
  // A box keeps every key to itself, so pass Ctrl+S round it.
  early("keydown", (event) => {
    const saves = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s";
    if (!saves || !event.target.matches("input[type=text]")) return;
    event.preventDefault();
    sendDraft();
    explorer.dispatchEvent(new KeyboardEvent("keydown", event));
  });
  // The notebook would take a menu's keys, a slider's arrows and a button's Enter for its commands.
  explorer.addEventListener("keydown", (event) => {
    let ours = /^(Arrow.*|Enter| )$/;
    if (event.target.matches("select")) ours = /^(.|Arrow.*|Home|End)$/;
    if (event.target.matches("button, [type=checkbox]")) ours = /^(Enter| )$/; // so a deck goes on
    const plain = !(event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Enter"));
    if (plain && ours.test(event.key)) event.stopPropagation();
  });
  new MutationObserver(mendNewParts).observe(explorer.firstChild, { childList: true, subtree: true });
  mendNewParts();
}

export default { render };
