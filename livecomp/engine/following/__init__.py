"""Following the performer: connects the beat follower to the transport and the parts."""
