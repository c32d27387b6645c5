"""A small DQN."""

import copy
import random
from collections import deque

import gymnasium as gym
import numpy as np
import torch
from torch import nn

GAMMA, LEARNING_RATE, BATCH_SIZE = 0.99, 2e-3, 64
LEARNING_STARTS, TRAIN_EVERY, TARGET_EVERY = 200, 4, 200


def train(total_steps, seed):
    env = gym.make("CartPole-v1")
    random.seed(seed)
    torch.manual_seed(seed)
    inputs, outputs = env.observation_space.shape[0], env.action_space.n
    q = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs))
    target = copy.deepcopy(q)
    optimizer = torch.optim.Adam(q.parameters(), LEARNING_RATE)
    replay = deque(maxlen=50_000)

    observation, _ = env.reset(seed=seed)
    for step in range(total_steps):
        if random.random() < max(1 - 3 * step / total_steps, 0.05):
            action = random.randrange(outputs)
        else:
            action = q(torch.tensor(observation)).argmax().item()
        following, reward, terminated, truncated, _ = env.step(action)
        replay.append((observation, action, np.float32(reward), following, terminated))
        observation = env.reset()[0] if terminated or truncated else following

        if step >= LEARNING_STARTS and step % TRAIN_EVERY == 0:
            columns = zip(*random.sample(replay, BATCH_SIZE), strict=True)
            states, actions, rewards, nexts, ends = (torch.tensor(np.array(column)) for column in columns)
            with torch.no_grad():
                goals = rewards + GAMMA * target(nexts).amax(1) * ~ends
            loss = nn.functional.smooth_l1_loss(q(states)[range(BATCH_SIZE), actions], goals)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        if step % TARGET_EVERY == 0:
            target.load_state_dict(q.state_dict())
    return q


if __name__ == "__main__":
    torch.save(train(total_steps=50_000, seed=1).state_dict(), "dqn.pt")
