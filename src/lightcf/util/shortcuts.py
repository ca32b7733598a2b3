"""Keeping an inherited shortcut from bypassing an override."""


def drop_stale_shortcuts(cls: type, base: type, method: str, *shortcuts: str) -> None:
    """Give `cls` the general `shortcuts` of `base`, in place of any that were written for another `method`."""

    def distance(name: str) -> int:
        return next(place for place, owner in enumerate(cls.__mro__) if name in vars(owner))

    for name in shortcuts:
        if distance(method) < distance(name):
            setattr(cls, name, getattr(base, name))
