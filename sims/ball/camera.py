"""The ball throw's camera."""

from trialtree.core.frame import Image
from trialtree.sims.ball.world import BallWorld
from trialtree.sims.throwing.drawing import BGR, LINK, STAND, DrawingCamera

BALL: BGR = (50, 175, 40)
WIRE = 0.003


class SimBallCamera(DrawingCamera):
    """Noisy colour frames of the arm, the ball and the basket, drawn flat with OpenCV."""

    world_type = BallWorld
    world: BallWorld

    def _draw(self, time: float) -> Image:
        image = super()._draw(time)
        basket, (x, rim) = self.world.settings.basket, self.world.goal
        left, right, floor = x - basket.width / 2, x + basket.width / 2, rim - basket.depth
        self._bar(image, x - 0.01, x + 0.01, 0, floor, STAND)
        self._bar(image, left - 2 * WIRE, left, floor, rim, LINK)
        self._bar(image, right, right + 2 * WIRE, floor, rim, LINK)
        self._bar(image, left, right, floor - 2 * WIRE, floor, LINK)
        if (position := self.world.ball_position(time)) is not None:
            self._disc(image, position, self.world.settings.ball.radius, BALL)
        return image
