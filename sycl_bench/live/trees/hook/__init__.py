"""This folder goes on the PYTHONPATH of users' commands, so it holds nothing but the hook."""
