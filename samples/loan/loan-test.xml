<?xml version="1.0" encoding="UTF-8"?>
<testCases xmlns="http://www.omg.org/spec/DMN/20160719/testcase" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xsd="http://www.w3.org/2001/XMLSchema">
  <modelName>loan.dmn</modelName>
  <testCase id="low-risk-on-a-small-income">
    <inputNode name="amount"><value xsi:type="xsd:decimal">10000</value></inputNode>
    <inputNode name="months"><value xsi:type="xsd:decimal">36</value></inputNode>
    <inputNode name="income"><value xsi:type="xsd:decimal">800</value></inputNode>
    <inputNode name="creditScore"><value xsi:type="xsd:decimal">750</value></inputNode>
    <inputNode name="hasDefaulted"><value xsi:type="xsd:boolean">false</value></inputNode>
    <resultNode name="Offer">
      <expected>
        <component name="verdict"><value xsi:type="xsd:string">refer</value></component>
        <component name="monthly"><value xsi:type="xsd:decimal">304.22</value></component>
      </expected>
    </resultNode>
  </testCase>
  <testCase id="medium-risk-on-a-good-income">
    <inputNode name="amount"><value xsi:type="xsd:decimal">10000</value></inputNode>
    <inputNode name="months"><value xsi:type="xsd:decimal">36</value></inputNode>
    <inputNode name="income"><value xsi:type="xsd:decimal">3000</value></inputNode>
    <inputNode name="creditScore"><value xsi:type="xsd:decimal">580</value></inputNode>
    <inputNode name="hasDefaulted"><value xsi:type="xsd:boolean">false</value></inputNode>
    <resultNode name="Offer">
      <expected>
        <component name="verdict"><value xsi:type="xsd:string">approve</value></component>
        <component name="monthly"><value xsi:type="xsd:decimal">304.22</value></component>
      </expected>
    </resultNode>
  </testCase>
  <testCase id="medium-risk-on-a-small-income">
    <inputNode name="amount"><value xsi:type="xsd:decimal">10000</value></inputNode>
    <inputNode name="months"><value xsi:type="xsd:decimal">36</value></inputNode>
    <inputNode name="income"><value xsi:type="xsd:decimal">800</value></inputNode>
    <inputNode name="creditScore"><value xsi:type="xsd:decimal">699</value></inputNode>
    <inputNode name="hasDefaulted"><value xsi:type="xsd:boolean">false</value></inputNode>
    <resultNode name="Offer">
      <expected>
        <component name="verdict"><value xsi:type="xsd:string">decline</value></component>
        <component name="monthly"><value xsi:nil="true" /></component>
      </expected>
    </resultNode>
  </testCase>
  <testCase id="has-defaulted">
    <inputNode name="amount"><value xsi:type="xsd:decimal">10000</value></inputNode>
    <inputNode name="months"><value xsi:type="xsd:decimal">36</value></inputNode>
    <inputNode name="income"><value xsi:type="xsd:decimal">9000</value></inputNode>
    <inputNode name="creditScore"><value xsi:type="xsd:decimal">800</value></inputNode>
    <inputNode name="hasDefaulted"><value xsi:type="xsd:boolean">true</value></inputNode>
    <resultNode name="Offer">
      <expected>
        <component name="verdict"><value xsi:type="xsd:string">decline</value></component>
        <component name="monthly"><value xsi:nil="true" /></component>
      </expected>
    </resultNode>
  </testCase>
</testCases>
