package main

var attributionScenarios = []scenario{}
