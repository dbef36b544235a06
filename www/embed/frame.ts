/** The iframe form: embed.html with a link's fragment. */
import { mount } from "./mount";

mount(document.body.attachShadow({ mode: "open" }), { link: location.hash });
addEventListener("hashchange", () => location.reload());
