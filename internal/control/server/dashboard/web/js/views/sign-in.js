import { h, update } from "../dom.js";
import { signIn } from "../engine.js";
import { notice } from "../parts.js";

/** @param {string} complaint @param {() => void} signedIn */
export function signInForm(complaint, signedIn) {
  const alert = h("div", { role: "alert" });
  /** @param {string} text */
  const complain = (text) => update(alert, text && notice("bad", "Not signed in.", text));
  const input = /** @type {HTMLInputElement} */ (h("input", { type: "password", required: true, autocomplete: "off" }));
  const form = h("form", { class: "card sign-in" },
    h("h1", { tabindex: -1 }, "Sign in"),
    h("p", { class: "muted" }, "Run ", h("code", {}, "batchhub ui"), ", or paste your named token, or the file ", h("code", {}, "token"),
      " of the engine's data directory. The browser keeps only a read-only pass."),
    h("label", {}, "Token", input),
    h("button", {}, "Open the dashboard"),
    alert);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    signIn(input.value).then(signedIn, (refusal) => complain(refusal.message));
  });
  complain(complaint);
  return form;
}
