"""Graphs that several test files use. The gym counts are synthetic."""

import numpy as np

import betabayes as bb

CARS = ["Kia", "Jeep", "Kia", "Audi", "Jeep", "Jeep", "Kia", "Jeep"]
CARDS = [0, 1, 0, 1, 1, 0, 1, 1]
GYM = {
    "gym": [10, 10, 2, 2, 7, 10, 2],
    "stretch": ["Yoga", "Plain", "Yoga", "Plain", "Plain", "Yoga", "Plain"],
    "trials": [30, 25, 18, 40, 22, 12, 9],
    "signed": [12, 4, 9, 11, 3, 7, 2],
}
# Rubin (1981). The names are deliberately unsorted.
SCHOOLS = {
    "name": ["H", "B", "C", "A", "E", "F", "G", "D"],
    "effect": np.array([28.0, 8, -3, 7, -1, 1, 18, 12]),
    "error": np.array([15.0, 10, 16, 11, 9, 11, 10, 18]),
}


def build_coin_graph(successes=20, trials=22, prior="beta(2, 2)", rhs="bernoulli(theta)"):
    return (
        bb.dag_create()
        .dag_node("Bernoulli RV", "x", rhs=rhs, data=[1] * successes + [0] * (trials - successes))
        .dag_node("Bernoulli Parameter RV", "theta", rhs=prior, child="x")
    )


def build_car_graph(models=CARS, cards=CARDS, prior="beta(2, 2)", **options):
    return (
        bb.dag_create()
        .dag_node("Get Card", "y", rhs="bernoulli(theta)", data=cards)
        .dag_node("Card Probability", "theta", rhs=prior, child="y", **options)
        .dag_plate("Car Model", "x", data=models, node_labels="theta", add_data_node=True)
    )


def build_gym_graph():
    return (
        bb.dag_create()
        .dag_node("Customers Signed", "k", rhs="binomial(n, p)", data=GYM["signed"])
        .dag_node("Probability of Signing", "p", rhs="beta(2, 2)", child="k")
        .dag_node("Trial Size", "n", data=GYM["trials"], child="k")
        .dag_plate("Stretch", "x", node_labels=["p"], data=GYM["stretch"], add_data_node=True)
        .dag_plate("Observation", "i", node_labels=["x", "k", "n"])
        .dag_plate("Gym", "j", node_labels="p", data=GYM["gym"], add_data_node=True)
    )


def build_school_graph():
    """The eight schools model of causact's manual."""
    return (
        bb.dag_create()
        .dag_node("Treatment Effect", "y", rhs="normal(theta, sigma)", data=SCHOOLS["effect"])
        .dag_node("Std Error of Effect Estimates", "sigma", data=SCHOOLS["error"], child="y")
        .dag_node("Exp. Treatment Effect", "theta", child="y", rhs="avgEffect + schoolEffect")
        .dag_node("Pop Treatment Effect", "avgEffect", child="theta", rhs="normal(0,30)")
        .dag_node("School Level Effects", "schoolEffect", rhs="normal(0,30)", child="theta")
        .dag_plate("Observation", "i", node_labels=["sigma", "y", "theta"])
        .dag_plate("School Name", "school", "schoolEffect", data=SCHOOLS["name"], add_data_node=True)
    )


def build_gym_regression(gym, yoga, trials, signups):
    """The logistic regression of causact's manual, with an intercept and a slope per gym."""
    return (
        bb.dag_create()
        .dag_node("Number of Signups", "k", rhs="binomial(nTrials,theta)", data=signups)
        .dag_node("Signup Probability", "theta", child="k", rhs="1 / (1+exp(-y))")
        .dag_node("Number of Trials", "nTrials", child="k", data=trials)
        .dag_node("Linear Predictor", "y", rhs="alpha + beta * x", child="theta")
        .dag_node("Yoga Stretch Flag", "x", data=yoga, child="y")
        .dag_node("Gym Intercept", "alpha", rhs="normal(mu_alpha,sd_alpha)", child="y")
        .dag_node("Gym Yoga Slope Coeff", "beta", rhs="normal(mu_beta,sd_beta)", child="y")
        .dag_node("Avg Intercept", "mu_alpha", rhs="normal(-1,1.5)", child="alpha")
        .dag_node("Avg Yoga Slope", "mu_beta", rhs="normal(0,0.75)", child="beta")
        .dag_node("SD Intercept", "sd_alpha", rhs="uniform(0,3)", child="alpha")
        .dag_node("SD Yoga Slope", "sd_beta", rhs="uniform(0,1.5)", child="beta")
        .dag_plate("Gym", "j", node_labels=["alpha", "beta"], data=gym, add_data_node=True)
        .dag_plate("Observation", "i", node_labels=["k", "x", "j", "nTrials", "theta", "y"])
    )


def build_graph(**nodes):
    """A graph from `label="rhs"`, `label=("rhs", data)` and `label=data`."""
    graph = bb.dag_create()
    for label, specification in nodes.items():
        rhs, data = (
            specification
            if isinstance(specification, tuple)
            else (specification, None)
            if isinstance(specification, str)
            else (None, specification)
        )
        graph = graph.dag_node(label, rhs=rhs, data=data)
    return graph


def load_script_model(graph):
    """Return the `model` function of the generated script, without running its sampler."""
    scope = {}
    exec(graph.dag_numpyro(mcmc=False).rpartition("\nwith jax.enable_x64")[0], scope)
    return scope["model"]


def compute_log_densities(graph, **values):
    """Return each site's log density in the generated script, with the latent nodes at `values`."""
    import jax
    from numpyro import handlers, validation_enabled

    def trace_sites():
        trace = handlers.trace(handlers.substitute(load_script_model(graph), values)).get_trace()
        return {
            name: site["fn"].log_prob(site["value"])
            for name, site in trace.items()
            if site["type"] == "sample"
        }

    with jax.enable_x64(True), validation_enabled(False):  # as the script runs it
        values = {name: jax.numpy.asarray(np.array(value, float)) for name, value in values.items()}
        return jax.device_get(jax.jit(trace_sites)())
