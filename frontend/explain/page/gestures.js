// What the mouse, fingers and keys do in a pane.

// A press that moves fewer pixels than this is a click.
const CLICK_PIXELS = 5;
const KEY_PIXELS = 80;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function fromMiddle(svg, { clientX, clientY }) {
  const { x, y, width, height } = svg.getBoundingClientRect();
  return [clientX - x - width / 2, clientY - y - height / 2];
}

function listenToPointers(pane, comparison) {
  const pressed = new Map();
  const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  let dragged = 0;
  pane.svg.addEventListener("pointerdown", (event) => {
    if (event.button === 0) pressed.set(event.pointerId, event);
    dragged = 0;
  });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pressed.delete(event.pointerId));
  addEventListener("pointermove", (event) => {
    const last = pressed.get(event.pointerId);
    if (!last) return;
    pressed.set(event.pointerId, event);
    dragged += distance(last, event);
    const pivot = [...pressed.values()].find((other) => other !== event);
    if (!pivot) comparison.pan(pane, last.clientX - event.clientX, last.clientY - event.clientY);
    else comparison.zoom(pane, distance(event, pivot) / (distance(last, pivot) || 1), ...fromMiddle(pane.svg, pivot));
  });
  pane.svg.addEventListener("click", (event) => {
    const node = event.target.closest(".node")?.node;
    if (dragged >= CLICK_PIXELS) return;
    if (node?.role === "layers") comparison.unfold(node);
    else comparison.select(node);
  });
}

// At the end of the graph the wheel is left to the page, which scrolls on a narrow screen.
function listenToWheel(pane, comparison) {
  const onWheel = (event) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    const [dx, dy, was] = [event.deltaX * pixels, event.deltaY * pixels, pane.y];
    const zooms = event.ctrlKey || event.metaKey;
    if (zooms) comparison.zoom(pane, Math.exp(-clamp(dy, -30, 30) / 100), ...fromMiddle(pane.svg, event));
    else comparison.pan(pane, dx, dy);
    if (zooms || dx !== 0 || pane.y !== was) event.preventDefault();
  };
  pane.svg.addEventListener("wheel", onWheel, { passive: false });
}

function listenToKeys(pane, comparison) {
  const page = () => 1.8 * pane.sight.y * pane.scale;
  const actions = {
    PageUp: () => comparison.pan(pane, 0, -page()),
    PageDown: () => comparison.pan(pane, 0, page()),
    Home: () => comparison.goToStart(),
    End: () => comparison.pan(pane, 0, Infinity),
    Enter: () => comparison.enter(pane),
  };
  pane.svg.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow ?? actions[event.key])) return;
    event.preventDefault();
    if (!arrow) actions[event.key]();
    else if (event.shiftKey) comparison.pan(pane, KEY_PIXELS * arrow[0], KEY_PIXELS * arrow[1]);
    else comparison.step(pane, ...arrow);
  });
}

function listenToGestures(pane, comparison) {
  for (const listen of [listenToPointers, listenToWheel, listenToKeys]) listen(pane, comparison);
}
