/* The client's double click picks only what is drawn of a segment, and a soma is an annotation. */
#include "neuroglancer/first_view.h"

/* A soma that is picked already is put back. A synapse always has one cell that is, and adds the
 * other. The name of the layer is that of first_view.c. */
const char first_view_script[] =
    "addEventListener('action:select', () => {\n"
    "  const stateOf = (name) => viewer.layerManager.getLayerByName(name)?.layer?.displayState;\n"
    "  const picked = stateOf('cells')?.segmentationGroupState.value;\n"
    "  const mouse = viewer.mouseState;\n"
    "  if (!picked || !mouse.updateUnconditionally()) return;\n"
    "  const pick = (cells) => {\n"
    "    if (cells.length === 1 && picked.visibleSegments.has(cells[0]))\n"
    "      picked.selectedSegments.delete(cells[0]);\n"
    "    else for (const cell of cells) picked.visibleSegments.add(cell);\n"
    "  };\n"
    "  const example = stateOf('examples')?.segmentSelectionState.value;\n"
    "  if (example) pick([example]);\n"
    "  const point = mouse.pickedAnnotationLayer?.source.getReference(mouse.pickedAnnotationId);\n"
    "  const loaded = () => {\n"
    "    pick((point.value?.relatedSegments ?? []).flatMap((cells) => [...cells]));\n"
    "    point.dispose();\n"
    "  };\n"
    "  if (point?.value !== undefined) loaded();\n"
    "  else point?.changed.addOnce(loaded);\n"
    "}, true);\n";
