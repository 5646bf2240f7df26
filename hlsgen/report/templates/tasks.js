"use strict";
// A long pipeline scrolls sideways, and opens at what holds it back.
for (const panel of document.querySelectorAll(".drawing")) {
  const blamed = panel.querySelector(".blamed")?.getBoundingClientRect();
  const { left, width } = panel.getBoundingClientRect();
  if (blamed) panel.scrollLeft = blamed.left + blamed.width / 2 - left - width / 2;
}
