"""The components of the model that test_plugin_compile.py builds. Nothing in them is random."""

import numpy as np
from bsb import AfterPlacementHook, ConnectionStrategy, config


@config.node
class LabelByDepth(AfterPlacementHook):
    def postprocess(self):
        cells = self.scaffold.get_placement_set("pyramidal")
        deep = cells.load_positions()[:, 2] < 40
        cells.label_by_mask(["deep"], deep)
        cells.label(["upper", "marked"], np.flatnonzero(~deep))


@config.node
class NearestPoint(ConnectionStrategy):
    """Joins nearby cells, from the tip of one to the point of the other that is nearest to it."""

    def connect(self, pre, post):
        for sources in pre.placement:
            for targets in post.placement:
                rows = np.array([*self.pairs(sources, targets)], dtype=int).reshape(-1, 2, 3)
                self.connect_cells(sources, targets, rows[:, 0], rows[:, 1])

    def pairs(self, sources, targets):
        if not len(sources) or not len(targets):
            return
        others = list(targets)
        for i, (origin, shape) in enumerate(sources):
            tip = shape.branches[-1]
            for k, (position, other) in enumerate(others):
                if np.linalg.norm(position - origin) < 45:
                    branch = k % len(other.branches)
                    gaps = other.branches[branch].points + position - tip.points[-1] - origin
                    point = np.linalg.norm(gaps, axis=1).argmin()
                    yield (i, len(shape.branches) - 1, len(tip) - 1), (k, branch, point)
