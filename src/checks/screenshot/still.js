/* oxlint-disable no-unused-expressions -- the caller wraps this function in a call */
/**
 * Runs in the page: brings it to rest, and gives the boxes of `selector` and `masks` from the page's top left.
 * @param {string | null} selector
 * @param {string[]} masks
 */
async (selector, masks) => {
  for (const css of selector ? [selector, ...masks] : masks) {
    try {
      document.querySelector(css);
    } catch {
      return { invalid: css };
    }
  }
  await Promise.race([document.fonts.ready, new Promise((done) => setTimeout(done, 5000))]);
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  focused?.style?.setProperty("caret-color", "transparent", "important");
  for (const animation of document.getAnimations()) {
    try {
      animation.finish();
    } catch {
      animation.cancel(); // It has no end.
    }
  }
  /** @param {string} css */
  const boxes = (css) =>
    [...document.querySelectorAll(css)]
      .map((element) => element.getBoundingClientRect())
      .filter((box) => box.width > 0 && box.height > 0)
      .map((box) => ({ x: box.x + scrollX, y: box.y + scrollY, width: box.width, height: box.height }));
  return {
    element: selector ? boxes(selector)[0] : null,
    masks: masks.flatMap(boxes),
    scroll: [scrollX, scrollY],
  };
}
