"""How much an unchanged endpoint's answers move from one sitting to another."""

from msgspec import Struct

from driftd.detection.tuning import noise as tuning


class NoiseModel(Struct, frozen=True):
    """Variances of the difference in one answer's log-odds between two sittings: usual ones, and with a bad one."""

    usual_wobble: float
    bad_wobble: float

    def times(self, multiple: float) -> "NoiseModel":
        return NoiseModel(self.usual_wobble * multiple, self.bad_wobble * multiple)


SAME_SITTING = NoiseModel(0.0, 0.0)  # both sides were drawn together, as in a gate
NO_HISTORY = NoiseModel(tuning.USUAL_WOBBLE, tuning.BAD_WOBBLE)
