"""Every constant that was tuned for ``auto``, for calibration and for the models' default priors.

``benchmarks/tuning.py`` chooses among them with each family of real sets left out, and measures what removing each part
costs. It replaces them at run time, so read one as ``tuning.NAME`` where it is used.
"""

# Which labels are classes

STRAY_COUNT = 0.25
"""A label can be a stray if it is given at most this many times the root of a typical label's count."""

MINOR_SHARE = 0.1
"""Above this share of the judgments, rare labels are answers and not strays, and constant workers are set aside."""

FEW_LABELS = 12
"""Up to this many classes always fit in a confusion matrix."""

MANY_CLASSES = 32
"""With more, only the cells that judgments reach are counted, and a fit tries only the labels that were given."""

FULL_CLASS = 0.02
"""In sizing priors, a label counts as a whole class from this share of the commonest label's votes."""

# Workers' priors

STRENGTH_POWER = 3.0
"""A confusion row's prior has the mass classes ** this: with more classes, a worker's own pattern is harder to tell."""

LEANING = 5.0
"""How many judgments the crowd's view of a worker is worth, beside their own record or their gold."""

# Workers who copy

IDENTICAL = 0.007
"""Identical workers differ less than this share as often as chance would. Copies of open answers must be so."""

ALIKE = 0.1
"""Independent workers, however able, differ at least this share as often as they differ from the rest."""

COPY_SHARE = 0.5
"""Workers are copies if they differ less than this share as often as independent ones of their skill would."""

COPY_MARGIN = 10.0
"""Disagreements added to a pair's count, so that a short run of agreement proves nothing."""

COPY_DOUBT = 0.05
"""The agreement beyond chance that the other workers need among themselves before they can show that a group errs."""

# One-sided sources, and separate crowds

ONE_SIDED_CHANCE = 0.05
"""A source is one-sided if a run of one label as long as its own has this chance of arising in the whole crowd."""

RULE_ODDS = 5.0
"""An unchecked source that fires on a share f of the items raises its label's odds by this × classes × (1 - f) / f."""

RULE_TRUST = 2.0
"""How many checked items a one-sided source's rarity is worth, as a sign of its precision."""

TELLING_ODDS = 2.0
"""The factor on a class's odds from which a one-sided source counts as a rule, and a caseload as unusual."""

CASELOAD_ITEMS = 20.0
"""The usual items added to each worker's caseload."""

# The fit of a closed set

VARIETY = 2.0
"""A worker's votes count less in the start if their labels vary this many times less than the crowd's."""

ANCHOR_ITEMS = 300.0
"""The class shares lean toward the vote shares by at least this many items, which keeps a small set from drifting."""

FIRST_PASSES = 5
"""Passes with one confusion matrix for each worker, which find whom to trust."""

LEAD = 0.25
"""The share of that first fit, beside the vote shares, in the start of the second."""

INDEPENDENT = 0.1
"""Workers who are shown to be less dependent than this share of a usual crowd need no second fit."""

SUBTYPES = 3
"""Kinds of item in each class, such as clear and borderline, in the second fit."""

PASSES = 20
"""Passes of the second fit, and of each stage for open answers."""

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

PRIOR_POWER = 0.6
"""The class prior is divided by this power of the temperature. At 1, a rare class would become common."""

STRANGERS = 20.0
"""An item with this many one-off workers is worth its vote shares by half, since nothing shows how they err."""

DOUBT = 0.2
"""This over an item's voters is the chance, in a dependent crowd, that the votes say nothing of its truth."""

# Workers' accuracy

SHARED_ERROR = 0.12
"""How far below their agreement with the consensus a worker's accuracy may lie, in a dependent crowd."""

SHARED_UPSIDE = 0.6
"""How far above it, as a share of that. Errors that workers share mostly flatter them."""

# Gold

GOLD_SURPRISE = 2.0
"""Gold was picked if the share of errors or of a class in it is this many standard deviations from the expected."""

GOLD_ALONE = 1.4
"""The factor on that limit for the errors, where the crowd is as sure of the gold items as of the others."""

GOLD_SLACK = 0.5
"""How far the fit may be off: the spread of those shares' log odds, and of the factor that gold puts on the fit's."""

GOLD_SWAY = 200.0
"""At this many gold items, the class biases and the trust in workers that they teach have half their say."""

WRONG_GOLD = 0.02
"""The share of gold labels taken to be wrong. Without it, one of them would flatten every probability."""

# Texts, topics, features and predictions

TEXT_SMOOTHING = 2.0
"""The items added to each word's or topic's counts."""

SIDE_TEMPERATURE = 2.0
"""Above this temperature side evidence is discounted, as what predicts such a consensus is partly its shared error."""

FEATURE_GAIN = 1.6
"""The factor on the features' weight. That is fitted to a doubtful consensus, which makes it too small."""

# Open answers

STAGES = 2
"""How often popular answers and common mistakes are estimated, each time from the last fit."""

REVERSE = 0.25
"""How much giving B for A says about giving A for B."""

HERDING = 2.0
"""What each further vote adds to an item's temperature, where wrong votes always coincide."""

UNSEEN = 0.5
"""How likely an answer given once is to be a slip for one that no one gave, beside the crowd's rate of slips."""

# Ratings

SCALE_PRECISION = 20.0
"""One over the variance of workers' scales around 1. Freer scales follow the noise of a worker with few ratings."""

BIAS_PRECISION = 4.0
"""How many ratings the belief that a worker has no bias is worth."""

NOISE_SHAPE = 10.0
"""Half the number of ratings that the crowd's noise is worth, beside a worker's own."""

LEAST_SIGNAL = 0.05
"""The share of the ratings' variance that is always put down to the items."""

WILD = 5.0
"""A rating is wild at this many times the distance from its item's median within which four in five others lie."""

PROPORTION = 0.6
"""Logarithms are averaged where differences between ratings grow with at least this power of their size."""

# Several options

PICKER_LEANING = 30.0
"""How many options the crowd's rates are worth, beside a worker's own."""

OPTION_LEANING = 100.0
"""How many items a worker's rates over all options are worth, beside their rates for one."""

OPTION_PASSES = 4
"""Passes from the vote shares. With many more, workers who err together redefine a rare option."""

# Spans

SPAN_CUT = 0.3
"""A span is kept above this share of the expected F1. Half would be best if no true span went unmarked."""
