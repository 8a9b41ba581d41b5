"""The methods of Liu and Cheng (2003) as published, and the baselines that they compared with."""
