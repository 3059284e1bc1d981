"""Words that stay out of the topics. The predictor still reads them."""

import stopwordsiso

from ntma.text.tokens import normalise

# Stock English lists drop "good", "problem", "bill" and "interest", which are what surveys are about.
_ENGLISH = """
    a an the this that these those such some any each every all both either neither no none other others
    another i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his
    himself she her hers herself it its itself they them their theirs themselves one ones who whom whose
    which what whatever whoever someone somebody something anyone anybody anything everyone everybody
    everything nobody nothing am is are was were be been being do does did doing done have has had having
    will would shall should can could may might must ought cannot not nor never let i'm i've i'd i'll we're
    we've we'd we'll you're you've you'd you'll he'd he'll she'd she'll it'd it'll they're they've they'd
    they'll that'll who've isn't aren't wasn't weren't don't doesn't didn't haven't hasn't hadn't won't
    wouldn't shouldn't can't couldn't mustn't ain't would've could've should've im ive dont doesnt didnt
    isnt arent wasnt cant wont hasnt havent couldnt wouldnt thats whats ll ve re about above across after
    against along among amongst around as at before behind below beside besides between beyond by despite
    down during except for from in inside into of off on onto out over per since through throughout till to
    toward towards under unless until up upon via with within without and but or so yet if then than because
    although though while whereas whether however therefore thus hence when whenever where wherever why how
    here there now again ago already also always almost anyway else enough even ever just least less many
    maybe more most much only often otherwise own perhaps quite rather really same several simply somehow
    sometimes somewhat somewhere still too very well actually probably indeed instead get gets got getting
    gotten go goes going went make makes made making say says said saying tell told seem seems seemed see
    seen know think want wanted need needs needed like able come comes came take took put try tries tried
    trying use uses used using keep keeps kept give gives gave given giving possible sure happen happens
    happened happening wondering thing things way lot lots few two three yes yeah oh ok okay hi hello please
    thanks thank etc mr mrs ms
"""
# What is left of cut-off links and escapes, and the English that turns up in any corpus.
IN_ANY_LANGUAGE = frozenset({"http", "https", "www", "nbsp", "the", "and", "of", "with", "that", "this"})
# These end phrasal terms such as "top up", though they are no terms alone.
PARTICLES = frozenset({"up", "out", "off", "down"})


def stop_words(language: str) -> set[str]:
    """The list for an ISO 639-1 code; empty where there is none."""
    if language == "en":
        return set(_ENGLISH.split())
    return {normalise(word) for word in stopwordsiso.stopwords(language)}
