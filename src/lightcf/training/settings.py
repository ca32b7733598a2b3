"""The settings of the optimiser, of the search for the best epoch, and of the delivered vectors."""

from pydantic import Field

from lightcf.util.settings import MOST_COUNT, MOST_EPOCHS, MOST_FACTOR, Settings

SEARCH = "max_epochs", "patience", "min_gain", "refit", "validation", "validation_users", "validation_every"


class Training(Settings):
    """The trainer's settings. Few large steps with little momentum reach a higher peak sooner than Adam's usual."""

    lr: float = Field(0.08, gt=0, le=1e30, description="Adam's learning rate.")
    lr_decay: float = Field(1, gt=0, le=1, description="Multiplies the rate every `lr_decay_steps` updates.")
    lr_decay_steps: int = Field(100, ge=1, le=MOST_COUNT, description="Updates between decays.")
    lr_decays: int | None = Field(None, ge=0, le=MOST_COUNT, description="The most decays; none for no limit.")
    adam_beta1: float = Field(0.6, ge=0, lt=1, description="Adam's β₁.")
    adam_beta2: float = Field(0.95, ge=0, lt=1, description="Adam's β₂.")
    weight_decay: float = Field(0, ge=0, le=MOST_FACTOR, description="Adds this multiple of a weight to its gradient.")
    average: float = Field(0.93, ge=0, lt=1, description="Decay of the delivered moving average; 0 for none.")
    length_power: float | None = Field(None, ge=-1, le=2, description="Power of an item's length in its scores.")
    popularity_power: float | None = Field(None, ge=-1, le=2, description="Power of an item's degree in its scores.")
    sharpening: float | None = Field(None, ge=-1, le=1, description="Share of one more layer taken off the users.")
    epochs: int | None = Field(None, ge=1, le=MOST_EPOCHS, description="Train exactly this long; none to search.")
    max_epochs: int = Field(200, ge=1, le=MOST_COUNT, description="The longest search for the best epoch.")
    patience: int = Field(8, ge=1, le=MOST_COUNT, description="Epochs without a better score that end the search.")
    min_gain: float = Field(0.005, ge=0, le=MOST_FACTOR, description="A smaller share of gain earns no patience.")
    refit: float | None = Field(
        0.4, gt=0, le=100, description="Share of the best epochs to go on for; none to restart."
    )
    validation: float = Field(0.1, gt=0, le=0.5, description="Share of the pairs held out for the search.")
    validation_users: int | None = Field(None, ge=1, le=MOST_COUNT, description="The most users scored; none by cost.")
    validation_every: int = Field(1, ge=1, le=MOST_EPOCHS, description="Epochs between scorings.")

    def rate(self, step: int) -> float:
        """Return the learning rate after so many updates."""
        decays = step // self.lr_decay_steps
        return self.lr * self.lr_decay ** (decays if self.lr_decays is None else min(decays, self.lr_decays))

    def unused(self) -> dict[str, str]:
        unused = dict.fromkeys(("lr_decay_steps", "lr_decays") if self.lr_decay == 1 else (), "without lr_decay")
        return unused | dict.fromkeys(SEARCH if self.epochs else (), f"with epochs={self.epochs}, as opposed to none")
