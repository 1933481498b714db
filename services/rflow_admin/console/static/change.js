// Every change goes the same way: show the plan, then apply that very plan.
import { post, redraw, session } from "./api.js";
import { el, note } from "./dom.js";

/** A button, unless the token lacks the role. */
export function action(label, path, { role = "operator", fields = {}, primary = false } = {}) {
  if (!session.me.roles.includes(role)) return null;
  return el(primary ? "button.primary" : "button", { onclick: () => open(label, path, fields) }, label);
}

async function open(label, path, fields) {
  const dialog = el("dialog", { onclose: () => { dialog.remove(); redraw(); } }, el("h2", label));
  const close = el("button", { type: "button", onclick: () => dialog.close() }, "Close");
  document.body.append(dialog);
  dialog.showModal();
  try {
    dialog.append(confirmation(dialog, close, path, fields, (await post(path, fields)).plan));
  } catch (error) {
    const partly = () => { dialog.close(); open("Roll back what can be undone", path, { ...fields, allow_partial: true }); };
    const offer = error.code === "IRREVERSIBLE_STEP" && el("button", { onclick: partly }, "Plan a partial rollback");
    dialog.append(note("bad", error.message), el("div.row", close, offer));
  }
}

function confirmation(dialog, close, path, fields, plan) {
  const reason = el("input", { maxLength: 2000 });
  const confirm = el("button.primary", { type: "button" }, "Confirm");
  const buttons = el("div.row.decide", close, confirm);
  confirm.onclick = async () => {
    confirm.disabled = true;
    try {
      await post(path, { ...fields, confirm: true, plan_id: plan.id, reason: reason.value || null });
      dialog.close();
    } catch (error) {
      buttons.before(note("bad", error.message));
    }
  };
  return el(
    "div",
    el("p", `Plan: ${plan.summary}`),
    plan.warnings.map((warning) => note("wait", warning)),
    el("label", "Reason, for the audit log", reason),
    buttons,
  );
}
