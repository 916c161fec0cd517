// Dash draws some fields without a name for screen readers, and a page drawn anew drops the keyboard's place.
(() => {
  let focused = null;
  document.addEventListener("focusin", ({ target }) => {
    const control = target.closest(".dash-dropdown-wrapper")?.querySelector("button") ?? target;
    if (control.id.startsWith("{")) focused = control;
  });
  document.addEventListener("pointerdown", () => setTimeout(() => (focused = null)));

  // Dash takes a number typed beside a slider only when the field loses the focus.
  document.addEventListener("keydown", ({ key, target }) => {
    if (key !== "Enter" || !target.matches(".dash-range-slider-input")) return;
    target.blur();
    target.focus();
  });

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
    for (const figure of document.querySelectorAll(".dash-graph:not([tabindex])")) {
      Object.assign(figure, { tabIndex: 0, role: "figure", ariaLabel: "Figure. Arrow keys move among its marks, and Enter opens their images." });
    }
    // An open menu is a list of real checkboxes or radio buttons, which may not sit inside options.
    for (const menu of document.querySelectorAll(".dash-dropdown-content")) {
      menu.ariaLabel = "Choices";
      for (const part of menu.querySelectorAll("[role=listbox], [role=option]")) part.role = part.ariaSelected = null;
    }
    for (const button of document.querySelectorAll(".dash-dropdown[aria-labelledby]")) button.removeAttribute("aria-labelledby");
    if (focused && !focused.isConnected && document.activeElement === document.body) {
      // An id can change with its control's default, and the name of its group stays.
      const group = CSS.escape(focused.closest("[role=group]")?.ariaLabel ?? "");
      const again = document.getElementById(focused.id) ?? document.querySelector(`[role=group][aria-label="${group}"] .dash-dropdown`);
      again?.focus({ preventScroll: true });
    }
  }
  new MutationObserver(mend).observe(document.body, { childList: true, subtree: true });
})();
