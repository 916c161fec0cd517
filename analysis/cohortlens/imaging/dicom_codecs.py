"""A pydicom decoder plugin for the JPEG family, built on imagecodecs.

pydicom's usual plugin for lossless and 12-bit JPEG is under the GPL; imagecodecs is BSD.
"""

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder

PLUGIN = "imagecodecs"
_SYNTAXES = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
_MULTI_COMPONENT = (uid.JPEG2000MCLossless, uid.JPEG2000MC)
DECODER_DEPENDENCIES = {syntax: ("imagecodecs",) for syntax in _SYNTAXES if syntax not in _MULTI_COMPONENT}


def is_available(syntax: str) -> bool:
    """Tell pydicom whether this plugin decodes a transfer syntax."""
    return syntax in DECODER_DEPENDENCIES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    """Decode one frame, leaving any conversion from YBR to pydicom."""
    syntax = runner.transfer_syntax
    if syntax in uid.JPEG2000TransferSyntaxes:
        pixels = imagecodecs.jpeg2k_decode(source)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    elif syntax in uid.JPEGLSTransferSyntaxes:
        pixels = imagecodecs.jpegls_decode(source)
    elif runner.samples_per_pixel == 1:
        pixels = imagecodecs.jpeg_decode(source)
    else:
        # Naming the same space on both sides turns libjpeg's own conversion off.
        space = "YCbCr" if runner.photometric_interpretation.startswith("YBR") else "RGB"
        pixels = imagecodecs.jpeg_decode(source, colorspace=space, outcolorspace=space)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * pixels.itemsize)
    return np.ascontiguousarray(pixels).tobytes()


def register() -> None:
    """Offer the plugin to pydicom for every syntax that it decodes."""
    for syntax in DECODER_DEPENDENCIES:
        decoder = get_decoder(syntax)
        if PLUGIN not in decoder.available_plugins:
            decoder.add_plugin(PLUGIN, (__name__, decode_frame.__name__))
