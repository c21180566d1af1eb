"""The paper's three ways to hide a head box, and Passerby's own two."""

from typing import Literal, get_args

import cv2

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.cover.paint import paint
from passerby.agent.faces import Faces
from passerby.agent.risk.regions import faces_of
from passerby.agent.roles.features import face_patch
from passerby.agent.source.plane import Plane

Obfuscation = Literal["none", "blur", "black", "white", "soft", "body"]
OBFUSCATIONS: tuple[Obfuscation, ...] = get_args(Obfuscation)

# The paper gives no figure; it imitates YouTube's blur, which leaves hair and skin colour.
_BLUR_SIGMA_HEADS = 1 / 8


def obfuscated(image_bgr: Pixels, head_xyxy: Floats, obfuscation: Obfuscation) -> Pixels:
    image = image_bgr.copy()
    head, face = face_patch(image, head_xyxy), Faces.frontal(faces_of(head_xyxy[None]))
    if obfuscation == "blur":
        head[:] = cv2.GaussianBlur(head, (0, 0), _BLUR_SIGMA_HEADS * max(head.shape[:2]))
    elif obfuscation in ("black", "white"):
        head[:] = 255 * (obfuscation == "white")
    elif obfuscation in ("soft", "body"):
        plane = Plane(image, (0,) * 3, (255,) * 3, 255)
        paint([plane], face, face[:0], "soft", face if obfuscation == "body" else None)
    return image
