import { truncate } from "../ui/format";
import type { Place } from "../worker/types";

const LONGEST_NAME = 60;

/** What the user knows a place by: the name of a model's node, or else its line. */
export const placeLabel = ({ name, line }: Place) => (name ? truncate(name, LONGEST_NAME) : `line ${line}`);
