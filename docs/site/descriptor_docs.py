"""Documents options such as `BpeTrainer.vocab_size`, whose docstrings exist only at run time."""

import sys
from typing import Any

import griffe

import tokenloom  # noqa: F401  (It loads the modules that have such options.)


class DescriptorDocs(griffe.Extension):
    def on_attribute_instance(self, *, attr: griffe.Attribute, **unused: Any) -> None:
        owner = getattr(sys.modules.get(attr.module.path), attr.parent.name, object)
        descriptor = vars(owner).get(attr.name) if attr.parent.is_class else None
        if hasattr(descriptor, "__set__") and (doc := descriptor.__doc__):
            attr.docstring = griffe.Docstring(doc, parent=attr)
            # The call that makes the descriptor is not the option's value.
            attr.value, attr.annotation, attr.labels = None, None, set()
