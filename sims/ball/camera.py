"""The ball throw's camera."""

from trialtree.core.frame import Image
from trialtree.sims.ball.world import BallWorld
from trialtree.sims.throwing.drawing import BGR, LINK, STAND, DrawingCamera

BALL: BGR = (50, 175, 40)
WIRE_WIDTH = 0.006
"""The thickness with which the basket is drawn, in metres."""


class SimBallCamera(DrawingCamera):
    """Noisy colour frames of the arm, the ball and the basket, drawn flat with OpenCV."""

    world_type = BallWorld
    world: BallWorld

    def _draw(self, time: float) -> Image:
        image = super()._draw(time)
        basket = self.world.settings.basket
        x, rim = self.world.goal
        left, right, floor = x - basket.width / 2, x + basket.width / 2, rim - basket.depth
        self._bar(image, x - 0.01, x + 0.01, 0, floor, STAND)
        self._bar(image, left - WIRE_WIDTH, left, floor, rim, LINK)
        self._bar(image, right, right + WIRE_WIDTH, floor, rim, LINK)
        self._bar(image, left, right, floor - WIRE_WIDTH, floor, LINK)
        position = self.world.ball_position(time)
        if position is not None:
            self._disc(image, position, self.world.settings.ball.radius, BALL)
        return image
