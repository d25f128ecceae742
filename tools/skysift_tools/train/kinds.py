"""The kinds of scout, and the crops that each learns from."""

from typing import Literal

from skysift_tools.train.crops import Crops
from skysift_tools.train.thermal import ThermalCrops
from skysift_tools.train.vehicles import VehicleCrops

Kind = Literal["person", "thermal", "vehicles"]

CROPS: dict[Kind, type[Crops]] = {"person": Crops, "thermal": ThermalCrops, "vehicles": VehicleCrops}
