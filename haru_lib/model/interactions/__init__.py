"""The Interactions API in front of any model that speaks generateContent.

`model/interaction_request.py` turns a request into Gemini's own format. Here `writing` turns the reply into steps and
events, `store` remembers the conversations, and `transport` joins the three.
"""
