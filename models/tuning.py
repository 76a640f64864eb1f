"""Every constant that was tuned for ``auto``, for calibration and for the models' default priors.

``benchmarks/tuning.py`` chooses among them with each family of real sets left out, and measures what removing each part
costs. It replaces them at run time, so read one as ``tuning.NAME`` where it is used.
"""

# Which labels are classes

STRAY_COUNT = 0.25
"""A label can be a stray if it is given at most this many times the root of a typical label's count."""

STRAY_MASS = 0.1
"""Where rare labels carry more than this share of the judgments, they are answers and not strays."""

FEW_LABELS = 12
"""Up to this many classes always fit in a confusion matrix."""

FULL_CLASS = 0.02
"""In sizing priors, a label counts as a whole class from this share of the commonest label's votes."""

# Workers' priors

STRENGTH_POWER = 3.0
"""A confusion row's prior has the mass classes ** this: with more classes, a worker's own pattern is harder to tell."""

LEANING = 5.0
"""How many judgments the crowd's accuracy is worth in a worker's own."""

FLOOR = 0.5
"""Added to each confusion cell. VMP weighs a count n as about n - 1/2, which would flatter workers with few errors."""

# Workers who copy

COPY_DISTANCE = 0.5
"""Workers may be copies if they differ less than this share as often as chance would make them."""

OPEN_COPY_DISTANCE = 0.015
"""The same for open answers, where two sources that know a fact agree without copying."""

ALIKE_DISTANCE = 0.1
"""The same for a group that outnumbers the other workers, and so is more likely right than they are."""

COPY_SHARE = 0.5
"""They are copies if they differ less than this share as often as independent workers of their skill would."""

COPY_MARGIN = 10.0
"""Disagreements added to a pair's count, so that a short run of agreement proves nothing."""

COPY_FLOOR = 0.1
"""However able they seem, independent workers differ at least this share as often as they differ from the rest."""

COPY_DOUBT = 0.05
"""The agreement beyond chance that the other workers need among themselves before they can show that a group errs."""

SAME_ITEMS = 0.9
"""One-sided sources copy if they give the same label to this share of the items that either judges."""

# One-sided sources, and separate crowds

ONE_SIDED_CHANCE = 0.05
"""A source is one-sided if a run of one label as long as its own has this chance of arising in the whole crowd."""

RULE_TRUST = 2.0
"""How many checked items a one-sided source's rarity is worth, as a sign of its precision."""

RULE_ODDS = 2.0
"""The least factor by which a one-sided source's vote must raise its label's odds, or it is an ordinary worker."""

CASELOAD_ODDS = 2.0
"""Items get class shares of their own where their workers see a class at these times its usual odds."""

CASELOAD_ITEMS = 20.0
"""The usual items added to each worker's caseload."""

# The fit of a closed set

FIRST_PASSES = 5
"""Passes with one confusion matrix for each worker, which find whom to trust."""

LEAD = 0.25
"""The share of that first fit, beside the vote shares, in the start of the second."""

SUBTYPES = 3
"""Kinds of item in each class, such as clear and borderline, in the second fit."""

PASSES = 20
"""Passes of the second fit."""

ANCHOR = 1.0
"""An item holds the class shares to the vote shares by this many observations, over its voters after the first."""

# Calibration of a closed set

USUAL_CORRELATION = 0.085
"""The correlation of workers' errors from which they count as fully as dependent as real crowds are."""

BLINDNESS = 0.5
"""This over the root of the number of items that could show correlation is added to what they do show."""

ABSORBED_VOTES = 3
"""About so many votes an item go to fitting its truth, and so cannot show correlation."""

DISCOUNT = 0.9
"""What each informative voter adds to an item's temperature, in a dependent crowd that always agrees."""

AGREEMENT_POWER = 1.7
"""The discount falls with this power of the crowd's agreement: workers who seldom agree share few errors."""

PRIOR_POWER = 0.5
"""The class prior is divided by this power of the temperature. At 1, a rare class would become common."""

VOTE_SHARE = 0.08
"""The least weight of the plain vote shares in a dependent crowd, for the chance that the model trusts the wrong workers."""

STRANGERS = 20.0
"""An item with this many one-off workers is worth its vote shares by half, since nothing shows how they err."""

DOUBT = 0.15
"""This over an item's voters is the chance, in a dependent crowd, that the votes say nothing of its truth."""

# Gold

GOLD_SURPRISE = 2.0
"""Gold was picked if the share of errors or of a class in it is this many standard deviations from the expected."""

GOLD_SLACK = 0.5
"""How far, in log odds, those shares stray from the expected in random gold, however much of it there is."""

GOLD_SPREAD = 0.3
"""The prior spread of the factor that random gold puts on the log odds."""

GOLD_SWAY = 200.0
"""At this many gold items, the class biases and the trust in workers that they teach have half their say."""

GOLD_ROW = 5.0
"""How many gold items a worker's confusion row, as the crowd shows it, is worth."""

WRONG_GOLD = 0.02
"""The share of gold labels taken to be wrong. Without it, one of them would flatten every probability."""

# Texts, topics and predictions

TEXT_SMOOTHING = 2.0
"""The items added to each word's or topic's counts."""

SIDE_TEMPERATURE = 2.0
"""Above this temperature side evidence is discounted, as what predicts such a consensus is partly its shared error."""

# Open answers

STAGES = 2
"""How often popular answers and common mistakes are estimated, each time from the last fit."""

OPEN_PASSES = 15
"""Passes in each stage."""

REVERSE = 0.25
"""How much giving B for A says about giving A for B."""

HERDING = 2.0
"""What each further vote adds to an item's temperature, where wrong votes always coincide."""

UNSEEN = 0.5
"""How likely an answer given once is to be a slip for one that no one gave, beside the crowd's rate of slips."""

OPEN_DOUBT = 0.1
"""This over an item's votes, up to five, is the chance that none of them is right although the model says so."""
