"""Everyday memories and questions, written for these tests."""

# Each answer shares the main words of its question.
PLAIN = {
    "What am I allergic to?": "Allergic to peanuts",
    "When is my dentist appointment?": "Dentist appointment on Tuesday at three",
    "Where does my sister live?": "My sister Ingrid lives in Oslo with her two sons",
    "What car do I drive?": "I drive a green Volvo estate car",
    "What is the wifi password?": "The wifi password at the cabin is hunter-green-42",
    "How do I take my coffee?": "I take my coffee black, with no sugar",
    "Which seat do I prefer on flights?": "Prefers an aisle seat on long flights",
    "What is my dog called?": "Our dog is called Biscuit and he is a beagle",
    "When does the lease end?": "The lease on the flat ends on 30 September",
    "Who is my manager?": "Priya has been my manager since the spring",
    "What database does the billing service use?": "The billing service has a Postgres database",
    "How far did I run?": "I ran twelve kilometres along the river",
    "What language am I learning?": "I have been learning the Portuguese language for a year",
    "What's my shoe size?": "Shoe size is 43",
    "What is the budget for the kitchen?": "We set a budget of 9,000 euros for the kitchen",
}

# Each answer shares few words with its question, or none.
PARAPHRASED = {
    "what can't I eat?": "Allergic to peanuts",
    "Which vehicle do I own?": "I drive a green Volvo estate car",
    "Do I have any pets?": "Our dog is called Biscuit and he is a beagle",
    "Who is my boss?": "Priya has been my manager since the spring",
    "Where do I like to sit on a plane?": "Prefers an aisle seat on long flights",
    "When are my teeth being checked?": "Dentist appointment on Tuesday at three",
    "Do I have siblings?": "My sister Ingrid lives in Oslo with her two sons",
}

UNRELATED = [
    "What is the capital of Mongolia?",
    "quantum chromodynamics",
    "How do volcanoes form?",
    "Who won the 1966 World Cup?",
    "Explain the fall of the Roman Empire",
    "What is the boiling point of mercury?",
    "best way to prune apple trees",
    "How many moons does Jupiter have?",
    "What is the weather today in Tokyo?",
    "lattice gauge theory on a torus",
    "Which chess opening should I study?",
    "When was the printing press invented?",
    "Wie funktioniert eine Dampfmaschine?",
    "zxqv blorf",
    "What is my favourite opera?",
]

# The question, what was said first, and what corrects it.
CORRECTIONS = [
    ("Where do I live?", "I live in Paris", "I moved to Berlin last week"),
    ("Where do I live?", "I live in Paris", "I live in Berlin"),
    ("Where do I work?", "I work at Acme", "I no longer work at Acme, I joined Globex"),
    ("When is the meeting?", "The meeting is on Tuesday", "The meeting was moved to Thursday"),
    ("What is my favourite colour?", "My favourite colour is blue", "Actually, I prefer green now"),
    ("What is my phone number?", "My phone number is 555 0101", "My new number is 555 0199"),
    ("Do I eat meat?", "I love to eat meat, steak above all", "I don't eat meat any more"),
    ("When does my flight leave?", "My flight leaves at 9", "Correction: the flight is at 11"),
    ("What editor do I use?", "I use Vim as my editor", "I switched from Vim to Emacs"),
    ("What is the budget?", "The budget is 5,000 dollars", "The project budget is 7,500 dollars"),
    ("Wo wohne ich?", "Ich wohne in Hamburg", "Ich wohne jetzt in München"),
]
