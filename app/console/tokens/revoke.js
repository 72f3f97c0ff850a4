// Revoking a token, after saying what else that ends.

import { read, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatCount, quoted } from "../lib/format.js";
import { viewer } from "../lib/viewer.js";
import { checkbox, notice } from "../ui/controls.js";
import { confirmDialog } from "../ui/dialog.js";

const MOST_NAMED = 20;
const PREVIEW =
  "query ($id: ID!) { revocationPreview(id: $id) { count endsCaller dependents { kind name } } }";
const REVOKE = "mutation ($id: ID!, $keepIssued: Boolean!) { revokeToken(id: $id, keepIssued: $keepIssued) }";

function alsoEnded({ count, dependents }) {
  const items = dependents
    .slice(0, MOST_NAMED)
    .map(({ kind, name }) => `The ${kind.toLowerCase()} ${quoted(name)}`);
  if (count > items.length) items.push(`${formatCount(count - items.length)} more`);
  return notice(
    "warning",
    "It also ends what was issued with it:",
    h(
      "ul",
      null,
      items.map((item) => h("li", null, item)),
    ),
  );
}

export async function revokeToken({ id, name }, workspace, onDone) {
  const { revocationPreview: preview } = await read(PREVIEW, { id });
  if (!preview) return onDone();
  const keep = checkbox("Keep those working", { checked: preview.endsCaller, disabled: preview.endsCaller });
  confirmDialog({
    title: `Revoke ${quoted(name)} in the workspace ${quoted(workspace)}?`,
    body: [
      h(
        "p",
        null,
        "Whoever uses it loses access at once, and their waits and subscriptions end. This cannot be undone.",
      ),
      id === viewer.id &&
        notice("danger", "This is the token that you are signed in with. You will be signed out."),
      preview.count > 0 && [alsoEnded(preview), keep],
      preview.endsCaller &&
        h("p", { class: "hint" }, "They have to be kept, since your own token is among them."),
    ],
    submit: "Revoke Token",
    onDone,
    async action() {
      await write(REVOKE, { id, keepIssued: keep.box.checked });
      return `Revoked ${quoted(name)}.`;
    },
  });
}
