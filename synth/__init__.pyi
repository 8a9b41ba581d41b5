__version__: str

from .errors import InputError as InputError
from .images.read import example as example
from .filters.bank import Bank as Bank
from .filters.learn import learn_filters as learn_filters
from .images.image import Image as Image
from .images.masks import read_mask as read_mask
from .images.read import read_image as read_image
from .images.write import write_image as write_image
from .report.filters import plot_filters as plot_filters
from .recognition.estimators import SpectralClassifier as SpectralClassifier
from .recognition.estimators import SpectralHistogram as SpectralHistogram
from .recognition.evaluation import Evaluation as Evaluation
from .recognition.evaluation import evaluate as evaluate
from .recognition.features import features as features
from .recognition.model import Recognizer as Recognizer
from .recognition.model import classify as classify
from .recognition.training import train as train
from .report.confusion import plot_confusion as plot_confusion
