// Naming a queue in a form.

import { h } from "../lib/dom.js";
import { scopeChooser } from "../scopes/scope-fields.js";
import { field, fieldGroup, input } from "../ui/controls.js";
import { textIn } from "../ui/readers.js";

/** `read` gives the API's CollectionInput. */
export function queueFields(legend, hint) {
  const name = input({ required: true });
  const scope = scopeChooser();
  return {
    element: fieldGroup(
      legend,
      h("div", { class: "columns" }, field("Queue", name, hint), scope.kind),
      scope.ids,
    ),
    blame: { "The collection's name": name },
    read: () => ({ scope: scope.read(), collection: textIn(name) }),
  };
}
