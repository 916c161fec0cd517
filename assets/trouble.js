// Dash reports a failed request only in the console, so the page would look merely slow.
(() => {
  const send = window.fetch;
  let unreachable = false;
  const say = (text) => document.getElementById("trouble")?.replaceChildren(text);

  window.fetch = async (address, options) => {
    if (!String(address).includes("_dash-update-component")) return send(address, options);
    const response = await send(address, options).catch((error) => {
      unreachable = true;
      say("CohortLens does not answer. Check that it is still running, then reload this page.");
      throw error;
    });
    if (response.status >= 500) say("Part of this page failed to load. The server's log has the reason.");
    else if (unreachable) say("CohortLens answers again. Reload this page to catch up.");
    return response;
  };
  document.addEventListener("click", ({ target }) => {
    if (!target.closest("#trouble, #navigation a, .tab-bar > *")) return;
    unreachable = false;
    say("");
  });
})();
