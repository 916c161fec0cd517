// The arrow keys turn the pages of the image dialog.
document.addEventListener("keydown", ({ key, altKey, metaKey }) => {
  const text = { ArrowLeft: "Previous", ArrowRight: "Next" }[key];
  if (!text || altKey || metaKey) return;
  [...document.querySelectorAll("#dialog-body .pager button")].find((button) => button.textContent === text)?.click();
});
