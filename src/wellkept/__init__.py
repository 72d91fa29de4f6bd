"""One durable store for everything an AI agent remembers."""

# The stub beside this file lists the public names. They load on first use, so that importing
# the package, as the command does, costs nothing.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
