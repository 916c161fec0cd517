// Dash draws some fields without a name for screen readers, and a page drawn anew drops the keyboard's place.
(() => {
  let focused = null;
  document.addEventListener("focusin", ({ target }) => {
    const control = target.closest(".dash-dropdown-wrapper")?.querySelector("button") ?? target;
    if (control.id.startsWith("{")) focused = control;
  });
  document.addEventListener("pointerdown", () => setTimeout(() => (focused = null)));

  function mend() {
    for (const field of document.querySelectorAll("[class*=dash-] > input:not([aria-label], [type=radio], [type=checkbox])")) {
      const name = field.closest("[role=group], [aria-label]")?.ariaLabel ?? (field.placeholder || "Value");
      const end = field.className.match(/-(min|max)-input/)?.[1];
      if (!field.labels?.length) field.ariaLabel = end ? `${name}, ${end}` : name;
      field.removeAttribute("aria-hidden");
    }
    for (const field of document.querySelectorAll("input[type=file]:not([aria-label])")) field.ariaLabel = field.parentElement.textContent;
    for (const thumb of document.querySelectorAll("[role=slider]:not([aria-label])")) {
      thumb.ariaLabel = thumb.closest("[role=group]")?.ariaLabel ?? "Value";
    }
    for (const button of document.querySelectorAll(".dash-dropdown[aria-labelledby]")) button.removeAttribute("aria-labelledby");
    if (focused && !focused.isConnected && document.activeElement === document.body) {
      document.getElementById(focused.id)?.focus({ preventScroll: true });
    }
  }
  new MutationObserver(mend).observe(document.body, { childList: true, subtree: true });
})();
