"""The paper's memetic solver: six search agents, and a coordinator that configures them."""
