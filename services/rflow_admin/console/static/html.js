// Preact, with templates. A value in a template is always a text node or an attribute, and never markup.
import { useEffect, useReducer } from "./vendor/hooks.js";
import htm from "./vendor/htm.js";
import { h, options } from "./vendor/preact.js";

export { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
export { render } from "./vendor/preact.js";
export const html = htm.bind(h);

// Characters that could hide or reorder what an approver reads are spelled out.
const UNSEEN = /[\p{Cf}\p{Cs}\u0000-\u0008\u000b-\u001f\u007f-\u009f\u2028\u2029]/gu;

function visible(child) {
  if (typeof child === "string") return child.replace(UNSEEN, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);
  return Array.isArray(child) ? child.map(visible) : child;
}

const earlierHook = options.vnode;
options.vnode = (node) => {
  if (typeof node.type === "string" && node.props.children != null) node.props.children = visible(node.props.children);
  earlierHook?.(node);
};

/** A value outside any page. A component that calls `use` is drawn again whenever it is set. */
export function shared(value) {
  const watchers = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      watchers.forEach((redraw) => redraw());
    },
    use() {
      const [, redraw] = useReducer((count) => count + 1, 0);
      const drawn = value;
      useEffect(() => {
        watchers.add(redraw);
        if (drawn !== value) redraw();
        return () => watchers.delete(redraw);
      }, []);
      return value;
    },
  };
}
