/** The guide, which is an ordinary page with embeds. */
import "./embed/element";
import { restoreTheme } from "./shell/theme";

restoreTheme();
