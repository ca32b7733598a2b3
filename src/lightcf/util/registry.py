"""Finding models, losses, samplers and metrics by name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

from lightcf.errors import LightcfError


def unknown(kind: str, name: object, known: list[str]) -> LightcfError:
    """The error for a name that is not among the `known` ones, with the closest of them."""
    if not known:
        return LightcfError(f"There is no {kind}, so leave {name!r} out.")
    close = get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return LightcfError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


@dataclass(frozen=True)
class Registry[Entry]:
    """The built-in entries of one `kind`, and those that installed packages offer under the entry point `group`."""

    kind: str
    group: str
    built_in: Mapping[str, Entry]

    def find(self, name: str) -> Entry:
        """The entry with this name."""
        from importlib.metadata import entry_points

        if name.lower() in self.built_in:
            return self.built_in[name.lower()]
        offered = entry_points(group=self.group)
        try:
            if name in offered.names:
                return offered[name].load()
        except (ImportError, AttributeError) as error:
            raise LightcfError(
                f"Cannot load the {self.kind} {name!r}: {error}. Reinstall the package that offers it."
            ) from None
        for entry_point in offered:  # a model file holds the entry's own name, which may be another
            with suppress(ImportError, AttributeError):
                entry = entry_point.load()
                if (getattr(entry, "name", None) or entry.__name__.lower()) == name.lower():
                    return entry
        raise unknown(self.kind, name, [*self.built_in, *sorted(offered.names)])

    def finds(self, name: str, entry: object) -> bool:
        """Whether the name leads back to this entry, or to its class."""
        try:
            return self.find(name) in (entry, type(entry))
        except LightcfError:
            return False

    def check_name(self, name: str, entry: Entry) -> None:
        """Refuse an entry that has a built-in one's name: a model file would bring back the wrong one."""
        if self.built_in.get(name.lower(), entry) is not entry:
            raise LightcfError(f"{entry!r} has the name of the built-in {self.kind} {name!r}. Give it its own name.")
