from ._emd import emd as emd
