from ._eegbci import load_eegbci as load_eegbci
from ._montage import standardize_electrodes as standardize_electrodes
from ._read import read_trials as read_trials
from ._simulate import simulate_epochs as simulate_epochs
