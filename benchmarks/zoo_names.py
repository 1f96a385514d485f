"""The architectures that zoo.py exports, with their input shapes, in two halves."""

_PHOTO = (1, 3, 224, 224)

TUNED = {
    "mobilenetv2_100": _PHOTO,
    "mobilenetv3_large_100": _PHOTO,
    "regnety_004": _PHOTO,
    "convnext_atto": _PHOTO,
    "yolo_like": (1, 3, 320, 320),
    "vit_tiny_patch16_224": _PHOTO,
}
# These are raced but never profiled, so that they show what a user's own model gets.
UNTUNED = {
    "mobilenetv4_conv_small": _PHOTO,
    "efficientnet_lite0": _PHOTO,
    "efficientnet_b0": _PHOTO,
    "shufflenet_v2_x1_0": _PHOTO,
    "mobilevit_xxs": (1, 3, 256, 256),
    "unet": (1, 3, 192, 192),
}
ZOO_SHAPES = TUNED | UNTUNED
