// Saving the shown trial as one HTML file.

import { html } from "./dom.js";
import { ask } from "./source.js";
import { state, update } from "./store.js";

/** The button. The server makes the file, so that Python and the command line give the same one. */
export function savePanel(button) {
  let saving = false;
  button.onclick = async () => {
    saving = true;
    update({ notice: "Saving…" });
    const notice = await ask("saved", { trial: state.frame.row.trial }).then(download, error => error.message);
    saving = false;
    update({ notice });
  };
  return ({ row }) => { button.disabled = saving || !row; };
}

function download({ name, page }) {
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
  return `Saved as ${name}.`;
}
