"""A modeller's own classes, for a judge to import. Only their code says how large they are."""

from bsb import Layer, Stack, config


@config.node
class Wedge(Layer, classmap_entry="wedge"):
    def volume(self, chunk=None):
        return super().volume(chunk) / 2


@config.node
class Swollen(Stack, classmap_entry="swollen"):
    def get_layout(self, hint):
        layout = super().get_layout(hint)
        for child in layout.children:
            child.propose_scale([2, 1, 1])
        return layout
