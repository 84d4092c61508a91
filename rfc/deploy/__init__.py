"""Putting a fair clustering to use: saving it, placing new people, repairing one that exists, and its price."""

from rfc.deploy.price import price_of_guarantee
from rfc.deploy.repairing import Repair, repair
from rfc.deploy.saved import SavedModel, load_model, save_model

__all__ = ["Repair", "SavedModel", "load_model", "price_of_guarantee", "repair", "save_model"]
