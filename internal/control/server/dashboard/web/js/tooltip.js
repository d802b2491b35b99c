// Shows the data-tip of what is under the pointer.

import { find } from "./dom.js";

const gap = 14;

export function offerTips() {
  const tip = find("#tip");
  addEventListener("pointermove", ({ target, clientX, clientY, buttons }) => {
    const text = target instanceof Element && !buttons && target.closest("[data-tip]")?.getAttribute("data-tip");
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    tip.style.left = `${Math.max(0, Math.min(clientX + gap, innerWidth - tip.offsetWidth - 2 * gap))}px`;
    tip.style.top = `${clientY + tip.offsetHeight + 2 * gap > innerHeight ? clientY - tip.offsetHeight - gap : clientY + gap}px`;
  });
  for (const event of ["hashchange", "keydown", "scroll"]) addEventListener(event, () => (tip.hidden = true));
}
