/* The client's double click picks only what is drawn of a segment, and a soma is an annotation.
 * This uses the insides of the client, whose version is pinned, and the layers of layers.c. */
#include "neuroglancer/first_view.h"

/* A soma that is picked already is put back. A synapse always has one cell that is, and adds the
 * other. While any cell is picked, the rest of the network steps back, so that it can be seen. */
const char first_view_script[] =
    "{\n"
    "const layer = (name) => viewer.layerManager.getLayerByName(name);\n"
    "const picked = () => layer('cells')?.layer?.displayState.segmentationGroupState.value;\n"
    "const pick = (cells) => {\n"
    "  if (cells.length === 1 && picked().visibleSegments.has(cells[0]))\n"
    "    picked().selectedSegments.delete(cells[0]);\n"
    "  else for (const cell of cells) picked().visibleSegments.add(cell);\n"
    "};\n"
    "addEventListener('action:select', () => {\n"
    "  const mouse = viewer.mouseState;\n"
    "  if (!picked() || !mouse.updateUnconditionally()) return;\n"
    "  const example = layer('examples')?.layer?.displayState.segmentSelectionState.value;\n"
    "  if (example) pick([example]);\n"
    "  const point = mouse.pickedAnnotationLayer?.source.getReference(mouse.pickedAnnotationId);\n"
    "  const loaded = () => {\n"
    "    pick((point.value?.relatedSegments ?? []).flatMap((cells) => [...cells]));\n"
    "    point.dispose();\n"
    "  };\n"
    "  if (point?.value !== undefined) loaded();\n"
    "  else point?.changed.addOnce(loaded);\n"
    "}, true);\n"
    "let had = false;\n"
    "setInterval(() => {\n"
    "  if (!window.viewer || !picked() || had === picked().visibleSegments.size > 0) return;\n"
    "  had = !had;\n"
    "  const controls = layer('somata')?.layer?.annotationDisplayState.shaderControls.state;\n"
    "  if (controls?.has('faint')) controls.get('faint').trackable.value = had;\n"
    "  layer('examples')?.setVisible(!had);\n"
    "}, 100);\n"
    "}\n";
