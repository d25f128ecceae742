"""Every shipped file, with its layout."""

from skysift_engines.networks import SCOUT, SHIPPED, VERIFIER, verifier_beside

MODELS = dict.fromkeys(SHIPPED.values(), SCOUT) | {verifier_beside(SHIPPED["person"]): VERIFIER}
