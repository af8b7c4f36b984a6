"""Swing the pendulum with an exported policy. Trialtree is not imported."""

import gymnasium
import onnxruntime

policy = onnxruntime.InferenceSession("pendulum.onnx")
with gymnasium.make("Pendulum-v1") as pendulum:
    observation, _ = pendulum.reset(seed=0)
    for _ in range(200):
        [actions] = policy.run(["action"], {"observation": observation[None]})
        print(*observation, *actions[0])
        observation, *_ = pendulum.step(actions[0])
